package backup

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/zonemesh/zonemesh/entity"
	"github.com/zonemesh/zonemesh/mesh/peer"
)

// maxFile limits what Read takes, in bytes.
const maxFile = 1 << 30

const maxCounter = 1 << 62

const format = 1

// file is read by every later release. A record is as a store has it.
type file struct {
	Format  int     `json:"zonemeshSave"`
	Game    string  `json:"game"`
	Room    string  `json:"room"`
	Records []entry `json:"records"`
}

type entry struct {
	Zone   string          `json:"zone,omitempty"`
	Record json.RawMessage `json:"record"`
}

// Write writes the save as indented JSON.
func (s *Save) Write(w io.Writer) error {
	f := file{Format: format, Game: s.Game, Room: s.Room}
	for _, filed := range s.Records {
		record, err := filed.MarshalBinary()
		if err != nil {
			return err
		}
		f.Records = append(f.Records, entry{filed.Zone, record})
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(f)
}

// Read reads up to 1 GiB of what Write wrote, and a person may have edited.
func Read(r io.Reader) (*Save, error) {
	text := transform.NewReader(r, transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator))
	data, err := io.ReadAll(io.LimitReader(text, maxFile+1))
	switch {
	case errors.Is(err, encoding.ErrInvalidUTF8):
		return nil, fmt.Errorf("line %d is not UTF-8; save the file in that encoding", lastLine(data))
	case err != nil:
		return nil, err
	case len(data) > maxFile:
		return nil, fmt.Errorf("it is over %d MiB", maxFile>>20)
	}
	f, err := parse(data)
	if err != nil {
		return nil, err
	}
	s := &Save{Game: f.Game, Room: f.Room}
	isListed := map[string]bool{}
	for i, e := range f.Records {
		filed, err := e.read()
		if err != nil {
			return nil, fmt.Errorf("record %d, of the entity %.70q: %w", i+1, e.id(), err)
		}
		if isListed[filed.ID] {
			return nil, fmt.Errorf("record %d is the second of the entity %q", i+1, filed.ID)
		}
		isListed[filed.ID] = true
		s.Records = append(s.Records, filed)
	}
	return s, nil
}

func lastLine(text []byte) int { return 1 + bytes.Count(text, []byte("\n")) }

func parse(data []byte) (f file, err error) {
	err = json.Unmarshal(data, &f)
	if syntax, isSyntax := errors.AsType[*json.SyntaxError](err); isSyntax {
		return f, fmt.Errorf("line %d is not JSON: %w", lastLine(data[:syntax.Offset]), err)
	}
	switch {
	case f.Format > format:
		return f, fmt.Errorf("%w (the file has format %d, and this one reads %d)", entity.ErrLaterFormat, f.Format, format)
	case f.Format != format:
		return f, errors.New(`it is no exported save, which has "zonemeshSave" at its top`)
	case err != nil:
		return f, err
	}
	return f, checkFields(data, func() ([]byte, error) { return json.Marshal(f) })
}

func (e entry) id() string {
	var named struct{ ID string }
	_ = json.Unmarshal(e.Record, &named) // it is only for an error's text
	return named.ID
}

func (e entry) read() (entity.Filed, error) {
	r := &entity.Record{}
	if err := r.UnmarshalBinary(e.Record); err != nil {
		return entity.Filed{}, err
	}
	if err := checkFields(e.Record, r.MarshalBinary); err != nil {
		return entity.Filed{}, err
	}
	slices.SortFunc(r.Attributes, func(a, b entity.Attribute) int { return cmp.Compare(a.Name, b.Name) })
	for i := 1; i < len(r.Attributes); i++ {
		if name := r.Attributes[i].Name; name == r.Attributes[i-1].Name {
			return entity.Filed{}, fmt.Errorf("it has the attribute %q twice", name)
		}
	}
	switch isSpawned := entity.Spawned(r.ID); {
	case r.Stamp.Counter > maxCounter:
		return entity.Filed{}, errors.New("its counter is too large for any later change to pass")
	case isSpawned && (r.Birth == nil || peer.CheckName(e.Zone) != nil):
		return entity.Filed{}, errors.New(`a spawned entity needs a "birth", and the name of its "zone"`)
	case !isSpawned && (r.Birth != nil || e.Zone != ""):
		return entity.Filed{}, fmt.Errorf(`only a spawned entity, whose ID starts with %s, has a "birth" or a "zone"`, entity.SpawnPrefix)
	}
	return entity.Filed{Record: r, Zone: e.Zone}, nil
}

// checkFields finds a misspelt field: one that was given, and is gone when what was read is written again.
func checkFields(given []byte, writeAgain func() ([]byte, error)) error {
	again, err := writeAgain()
	if err != nil {
		return err
	}
	var before, after any
	if err := errors.Join(json.Unmarshal(given, &before), json.Unmarshal(again, &after)); err != nil {
		return err
	}
	if name, isLost := lostField(before, after); isLost {
		return fmt.Errorf("there is no field %.70q", name)
	}
	return nil
}

func lostField(before, after any) (name string, isLost bool) {
	switch before := before.(type) {
	case []any:
		after, _ := after.([]any)
		for i := range min(len(before), len(after)) {
			if name, isLost := lostField(before[i], after[i]); isLost {
				return name, true
			}
		}
	case map[string]any:
		after, _ := after.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(before)) {
			if _, isKept := after[key]; !isKept && !isEmpty(before[key]) {
				return key, true
			}
			if name, isLost := lostField(before[key], after[key]); isLost {
				return name, true
			}
		}
	}
	return "", false
}

// isEmpty reports whether a JSON value is one that a writer leaves out.
func isEmpty(v any) bool {
	if list, isList := v.([]any); isList {
		return len(list) == 0
	}
	return v == nil || v == false || v == 0.0 || v == ""
}
