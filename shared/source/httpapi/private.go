package httpapi

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"ferry/shared/base/blob"
)

// storedValue is a credential as it is stored.
type storedValue struct {
	blob.Versioned
	Value string `json:"value"`
}

// Keep stores, beside the tokens, a credential that a reader will need when it resumes, and returns a name that is safe in a checkpoint.
func (c *Client) Keep(ctx context.Context, value string) (name string, err error) {
	name = hashOf(value)
	if c.files != nil {
		err = blob.Save(ctx, c.files, keptKey(name), storedValue{Value: value})
	}
	return name, err
}

// Kept returns what Keep stored.
func (c *Client) Kept(ctx context.Context, name string) (string, error) {
	var k storedValue
	if c.files != nil {
		if version, err := blob.Load(ctx, c.files, keptKey(name), &k); err != nil || version != "" {
			return k.Value, err
		}
	}
	return "", fmt.Errorf("%s, which the checkpoint needs, is gone; run the job afresh", keptKey(name))
}

// Remember stores a text about a request, such as the export that it ordered, for the later claims of a load.
// It is apart from the checkpoint, which commits only with rows. With no load there is no later claim.
func (c *Client) Remember(ctx context.Context, load string, r Request, text string) error {
	if c.files == nil || load == "" {
		return nil
	}
	return blob.Save(ctx, c.files, c.requestKey(load, r), storedValue{Value: text})
}

// Recall returns what Remember stored last, or "".
func (c *Client) Recall(ctx context.Context, load string, r Request) (string, error) {
	var k storedValue
	if c.files == nil || load == "" {
		return "", nil
	}
	_, err := blob.Load(ctx, c.files, c.requestKey(load, r), &k)
	return k.Value, err
}

// requestKey tells apart two accounts whose requests differ only in who signs in.
func (c *Client) requestKey(load string, r Request) string {
	return keptKey(hashOf(load, c.account, r.Method, r.URL, fmt.Sprint(r.Header), r.Params, string(r.Body)))
}

func keptKey(name string) string { return "private/kept/" + blob.Segment(name) + ".json" }

// hashOf names something by its parts without revealing them.
func hashOf(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:16])
}
