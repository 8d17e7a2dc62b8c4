package signin_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/zonemesh/zonemesh/internal/bubble"
	"github.com/zonemesh/zonemesh/signal/signin"
)

// google answers in memory, in the shapes that Firebase uses.
type google struct {
	issued int
	status int
	urls   []string
}

func (g *google) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	body, _ := io.ReadAll(r.Body)
	g.issued++
	g.urls = append(g.urls, r.URL.String())
	token := fmt.Sprintf("h.%s.%d", base64.RawURLEncoding.EncodeToString([]byte(`{"sub":"ada"}`)), g.issued)
	switch {
	case g.status != 0:
		w.WriteHeader(g.status)
	case r.URL.Query().Get("key") == "restricted":
		http.Error(w, `{"error":{"message":"Requests from referer <empty> are blocked.","status":"PERMISSION_DENIED"}}`, http.StatusForbidden)
	case strings.Contains(string(body), "wrong"):
		http.Error(w, `{"error":{"message":"INVALID_LOGIN_CREDENTIALS"}}`, http.StatusBadRequest)
	case strings.Contains(string(body), `"refresh_token":"kept`):
		_, _ = fmt.Fprintf(w, `{"id_token":%q,"refresh_token":"kept again","expires_in":"3600"}`, token)
	default:
		_, _ = fmt.Fprintf(w, `{"idToken":%q,"refreshToken":"kept","expiresIn":"3600"}`, token)
	}
	return w.Result(), nil
}

func TestATokenIsReusedThenRefreshedBeforeItExpires(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		g := &google{}
		client := signin.Client{APIKey: "key", HTTP: &http.Client{Transport: g}}
		a, err := client.Email(t.Context(), "ada@example.com", "hunter2")
		if err != nil || a.UID() != "ada" {
			t.Fatal(err)
		}
		for _, step := range []struct {
			wait   time.Duration
			status int
			want   string
		}{{50 * time.Minute, 0, ".1"}, {5 * time.Minute, http.StatusServiceUnavailable, ""}, {0, 0, ".3"}, {time.Minute, 0, ".3"}} {
			time.Sleep(step.wait)
			g.status = step.status
			if token, err := a.Token(t.Context()); !strings.HasSuffix(token, step.want) || (err != nil) != (step.want == "") {
				t.Errorf("%+v: %q, %v", step, token, err)
			}
		}
		if again, err := client.Resume(t.Context(), a.RefreshToken()); err != nil || again.UID() != "ada" || a.RefreshToken() != "kept again" {
			t.Errorf("resuming: %v", err)
		}
		_, err = client.Email(t.Context(), "ada@example.com", "wrong")
		var refusal *signin.Error
		if urls := strings.Join(g.urls, " "); !errors.As(err, &refusal) || !strings.Contains(err.Error(), "password is wrong") || strings.Contains(urls, "kept") || strings.Contains(urls, "hunter2") {
			t.Errorf("%v, after %s", err, urls)
		}
	})
}

func TestARefusalInASentenceIsNotCutToItsFirstLetter(t *testing.T) {
	_, err := signin.Client{APIKey: "restricted", HTTP: &http.Client{Transport: &google{}}}.Anonymous(t.Context())
	refusal, isRefusal := errors.AsType[*signin.Error](err)
	if !isRefusal || refusal.Code != "PERMISSION_DENIED" || !strings.Contains(err.Error(), "Requests from referer") {
		t.Errorf("%v, with %+v", err, refusal)
	}
}
