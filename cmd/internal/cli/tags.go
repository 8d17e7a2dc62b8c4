package cli

import (
	"errors"
	"fmt"
	"strings"
)

// Tags is the value of --tag.
type Tags map[string]string

// String is the default, which is none.
func (t *Tags) String() string { return "" }

// Type is shown in the usage.
func (t *Tags) Type() string { return "KEY=VALUE" }

// Set adds one.
func (t *Tags) Set(text string) error {
	key, value, hasValue := strings.Cut(text, "=")
	key, value = strings.TrimSpace(key), strings.TrimSpace(value)
	if !hasValue || key == "" {
		return errors.New("a tag is written KEY=VALUE, as in mode=co-op")
	}
	if earlier, isSet := (*t)[key]; isSet && earlier != value {
		return fmt.Errorf("the tag %q has the value %q already", key, earlier)
	}
	if *t == nil {
		*t = Tags{}
	}
	(*t)[key] = value
	return nil
}
