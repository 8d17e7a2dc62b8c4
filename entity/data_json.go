package entity

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// People read and write structured values as JSON. That has no byte strings, and no keys
// but text, so a value with those is shown in hexadecimal.

// dataAsJSON returns the JSON that [parseData] turns into exactly this value, if there is such.
func (v Value) dataAsJSON() (text string, exists bool) {
	tree, err := As[any](v)
	if err != nil {
		return "", false
	}
	encoded, err := json.Marshal(toJSON(tree))
	if err != nil {
		return "", false
	}
	back, err := parseData(string(encoded))
	return string(encoded), err == nil && back == v
}

// toJSON leaves alone what JSON has no form for, which then fails to come back.
func toJSON(tree any) any {
	switch tree := tree.(type) {
	case float64:
		text := strconv.FormatFloat(tree, 'g', -1, 64)
		if !strings.ContainsAny(text, ".e") {
			text += ".0" // which tells it from an integer
		}
		return json.Number(text)
	case []any:
		for i, item := range tree {
			tree[i] = toJSON(item)
		}
	case map[any]any:
		object := make(map[string]any, len(tree))
		for key, item := range tree {
			object[fmt.Sprint(key)] = toJSON(item)
		}
		return object
	}
	return tree
}

func parseData(text string) (Value, error) {
	if !json.Valid([]byte(text)) {
		return Value{}, errors.New("is not JSON")
	}
	reader := json.NewDecoder(strings.NewReader(text))
	reader.UseNumber()
	var tree any
	if err := reader.Decode(&tree); err != nil {
		return Value{}, err
	}
	v := Data(fromJSON(tree))
	return v, v.check()
}

func fromJSON(tree any) any {
	switch tree := tree.(type) {
	case json.Number:
		return numberOf(string(tree))
	case []any:
		for i, item := range tree {
			tree[i] = fromJSON(item)
		}
	case map[string]any:
		for key, item := range tree {
			tree[key] = fromJSON(item)
		}
	}
	return tree
}

func numberOf(text string) any {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n
	}
	if n, err := strconv.ParseUint(text, 10, 64); err == nil {
		return n
	}
	if f, err := strconv.ParseFloat(text, 64); err == nil {
		return f
	}
	return math.Inf(1) // which can't be encoded
}
