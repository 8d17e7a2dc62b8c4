package main

import "testing"

func TestEveryDefectStillFitsTheSource(t *testing.T) {
	for _, d := range defects {
		if _, err := d.apply("../.."); err != nil {
			t.Errorf("%s: %v", d.name, err)
		}
	}
}
