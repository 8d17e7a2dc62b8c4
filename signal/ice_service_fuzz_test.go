package signal

import (
	"encoding/json"
	"reflect"
	"testing"
)

func FuzzICEServiceReply(f *testing.F) {
	f.Add(`{"iceServers":{"urls":"turn:example.com","username":"u","credential":"c"}}`)
	f.Add(`{"iceServers":[{"urls":["stun:example.com"]},null]}`)
	f.Fuzz(func(t *testing.T, text string) {
		var first, again serviceReply
		if json.Unmarshal([]byte(text), &first) != nil {
			return
		}
		asLists, err := json.Marshal(first)
		if err != nil {
			t.Fatal(err)
		}
		if err := json.Unmarshal(asLists, &again); err != nil || !reflect.DeepEqual(first.servers(), again.servers()) {
			t.Errorf("%+v came back as %+v: %v", first, again, err)
		}
	})
}
