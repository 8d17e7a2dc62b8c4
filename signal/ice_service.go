package signal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

const maxServiceReply = 64 << 10

// ICEService returns a [Config.ICE] for a hosted TURN service that works as
// Cloudflare's does. It POSTs {"ttl":86400} to the address, with the token as a
// bearer token, and expects {"iceServers":[{"urls":[…],"username":…,"credential":…}]}.
func ICEService(address, token string) func(context.Context) ([]ICEServer, error) {
	return func(ctx context.Context) ([]ICEServer, error) {
		servers, err := askService(ctx, address, token)
		if quoting, ok := errors.AsType[*url.Error](err); ok {
			err = quoting.Err // the address may have a key in it
		}
		if err != nil {
			return nil, fmt.Errorf("the TURN service: %w", err)
		}
		return servers, nil
	}
}

// serviceReply holds WebRTC's RTCIceServer dictionaries.
type serviceReply struct {
	ICEServers oneOrMany[struct {
		URLs       oneOrMany[string] `json:"urls"`
		Username   string            `json:"username"`
		Credential string            `json:"credential"`
	}] `json:"iceServers"`
}

// oneOrMany is a list that may be written as its only item.
type oneOrMany[T any] []T

func (list *oneOrMany[T]) UnmarshalJSON(data []byte) error {
	if data[0] == '[' {
		return json.Unmarshal(data, (*[]T)(list))
	}
	*list = make([]T, 1)
	return json.Unmarshal(data, &(*list)[0])
}

func askService(ctx context.Context, address, token string) ([]ICEServer, error) {
	body := fmt.Sprintf(`{"ttl":%.0f}`, iceLife.Seconds())
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Close = true // the next is an hour away
	request.Header.Set("Content-Type", "application/json")
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close() //nolint:errcheck // it was only read
	if response.StatusCode/100 != 2 {
		return nil, fmt.Errorf("it answered with HTTP status %d; check its address and token", response.StatusCode)
	}
	var reply serviceReply
	if err := json.NewDecoder(io.LimitReader(response.Body, maxServiceReply)).Decode(&reply); err != nil {
		return nil, fmt.Errorf("its answer is not a list of iceServers: %w", err)
	}
	return reply.servers(), nil
}

func (r serviceReply) servers() (servers []ICEServer) {
	for _, s := range r.ICEServers {
		for _, url := range s.URLs {
			if url != "" {
				servers = append(servers, ICEServer{URL: url, Username: s.Username, Credential: s.Credential})
			}
		}
	}
	return servers
}
