package dirty

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/tidwall/gjson"

	"ferry/shared/base/blob"
	"ferry/shared/base/jsontext"
	"ferry/shared/base/lazy"
	"ferry/shared/base/secret"
)

// keyFile is where operators cannot read: it unlocks the credentials that APIs echoed into records.
const keyFile = "private/dirty-key.json"

var stringOrNumber = lazy.Regexp(`"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*`)

// Codec writes dirty records without the credentials in them, and gives a replay the records back as received.
type Codec struct {
	Files    blob.Store
	Redactor *secret.Redactor

	mu   sync.Mutex
	aead cipher.AEAD // Loaded when first needed.
}

// Encode returns records as JSON lines.
func (c *Codec) Encode(ctx context.Context, records []Record) ([]byte, error) {
	var lines bytes.Buffer
	for _, r := range records {
		r.Error = c.Redactor.String(r.Error)
		masked := Source{c.mask(r.Record), c.mask(r.Parent), c.mask(r.Params)}
		if !bytes.Equal(masked.Record, r.Record) || !bytes.Equal(masked.Parent, r.Parent) || !bytes.Equal(masked.Params, r.Params) {
			var plain bytes.Buffer
			if err := jsontext.Write(&plain, r.Source); err != nil {
				return nil, err
			}
			sealed, err := c.Seal(ctx, plain.Bytes())
			if err != nil {
				return nil, err
			}
			r.Source, r.Sealed = masked, sealed
		}
		if err := jsontext.Write(&lines, r); err != nil {
			return nil, err
		}
	}
	return lines.Bytes(), nil
}

// Received returns a stored record's source as the API sent it.
func (c *Codec) Received(ctx context.Context, r Record) (Source, error) {
	if r.Sealed == nil {
		return r.Source, nil
	}
	plain, err := c.Open(ctx, r.Sealed)
	if err != nil {
		return Source{}, fmt.Errorf("read a dirty record of page %d: %w", r.Page, err)
	}
	var source Source
	return source, json.Unmarshal(plain, &source)
}

// Seal encrypts something that holds a credential, so that it can be stored where operators read.
func (c *Codec) Seal(ctx context.Context, plain []byte) ([]byte, error) {
	aead, err := c.cipher(ctx)
	if err != nil {
		return nil, err
	}
	return aead.Seal(nil, nil, plain, nil), nil
}

// Open returns what Seal was given.
func (c *Codec) Open(ctx context.Context, sealed []byte) ([]byte, error) {
	aead, err := c.cipher(ctx)
	if err != nil {
		return nil, err
	}
	plain, err := aead.Open(nil, nil, sealed, nil)
	if err != nil {
		return nil, fmt.Errorf("it was not sealed with the key in %s: restore that file, or run the job afresh", keyFile)
	}
	return plain, nil
}

// mask works on each string and number apart, so that the JSON stays valid and no escape hides a credential.
// A number has to be the credential whole, or a password such as 123456 would spoil ids.
func (c *Codec) mask(raw json.RawMessage) json.RawMessage {
	if len(raw) == 0 {
		return nil
	}
	if text := string(raw); !bytes.Contains(raw, []byte(`\`)) && c.Redactor.String(text) == text {
		return raw
	}
	return stringOrNumber().ReplaceAllFunc(raw, func(token []byte) []byte {
		text, quoted := string(token), token[0] == '"'
		if quoted {
			text = gjson.Parse(text).Str
		}
		if masked := c.Redactor.String(text); masked != text && (quoted || masked == secret.Mask) {
			return gjson.AppendJSONString(nil, masked)
		}
		return token
	})
}

type storedKey struct {
	blob.Versioned
	Key []byte `json:"key"`
}

func (c *Codec) cipher(ctx context.Context) (cipher.AEAD, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.aead != nil {
		return c.aead, nil
	}
	var key []byte
	err := blob.Update(ctx, c.Files, keyFile, func(stored *storedKey) (bool, error) {
		missing := stored.Key == nil
		if missing {
			stored.Key = make([]byte, 32)
			rand.Read(stored.Key)
		}
		key = stored.Key
		return missing, nil
	})
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", keyFile, err)
	}
	c.aead, err = cipher.NewGCMWithRandomNonce(block)
	return c.aead, err
}
