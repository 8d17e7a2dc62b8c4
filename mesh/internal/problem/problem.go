// Package problem lets whoever made a world's spec trace an error back to the file that caused it.
package problem

import "fmt"

// Of is what is wrong with one zone, entity, class or spawn.
type Of struct {
	Kind, Name string
	Err        error
}

func (p *Of) Error() string { return fmt.Sprintf("%s %.70q: %v", p.Kind, p.Name, p.Err) }
func (p *Of) Unwrap() error { return p.Err }
