package httpapi

import (
	"cmp"
	"crypto/hmac"
	"crypto/md5"
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"slices"
	"strconv"
	"strings"

	"ferry/shared/base/clock"
	"ferry/shared/base/collect"
	"ferry/shared/base/fault"
	"ferry/shared/job"
)

var (
	hashes = map[string]func() hash.Hash{"md5": md5.New, "sha1": sha1.New, "sha256": sha256.New}

	encodings = map[string]func([]byte) string{
		"hex":    hex.EncodeToString,
		"HEX":    func(sum []byte) string { return strings.ToUpper(hex.EncodeToString(sum)) },
		"base64": base64.StdEncoding.EncodeToString,
	}
)

// signer returns what signs a message. Each try is signed afresh, with its own timestamp and nonce.
func signer(a job.Auth, clk clock.Clock) (func(message) message, error) {
	s, name := a.Signature, cmp.Or(a.Name, "sign")
	algorithm, keyed := strings.CutPrefix(s.Algorithm, "hmac-")
	newHash, encode := hashes[algorithm], encodings[cmp.Or(s.Encoding, "hex")]
	template := cmp.Or(s.Template, "{params}{secret}")
	if keyed {
		template = cmp.Or(s.Template, "{params}")
	}
	switch {
	case newHash == nil:
		return nil, fault.Invalidf("the algorithm %q is unknown; use md5, sha1 or sha256, with or without hmac- before it", s.Algorithm)
	case encode == nil:
		return nil, fault.Invalidf("the encoding %q is unknown; use hex, HEX or base64", s.Encoding)
	case !keyed && !strings.Contains(template, "{secret}"):
		return nil, fault.Invalidf("the template must hold {secret} unless the algorithm is an HMAC")
	}
	return func(m message) message {
		now, nonce := clk.Now(), strings.ToLower(rand.Text())
		timestamp := strconv.FormatInt(now.Unix(), 10)
		if s.TimestampMillis {
			timestamp = strconv.FormatInt(now.UnixMilli(), 10)
		}
		if s.TimestampParam != "" {
			m = m.withParam(s.TimestampParam, timestamp)
		}
		if s.NonceParam != "" {
			m = m.withParam(s.NonceParam, nonce)
		}
		h := newHash()
		if keyed {
			h = hmac.New(newHash, []byte(s.Secret))
		}
		h.Write([]byte(strings.NewReplacer(
			"{params}", sortedParams(m, name, s), "{secret}", s.Secret, "{method}", m.method,
			"{path}", cmp.Or(m.url.EscapedPath(), "/"), "{timestamp}", timestamp, "{nonce}", nonce,
		).Replace(template)))
		if a.InQuery {
			return m.withParam(name, encode(h.Sum(nil)))
		}
		return m.withHeader(name, encode(h.Sum(nil)))
	}, nil
}

// sortedParams joins the parameters of the query and the body, unescaped, but for the signature itself.
func sortedParams(m message, signature string, s job.Signature) string {
	fields := without(append(splitQuery(m.url.RawQuery), flatten(m.params)...), field{name: signature})
	slices.SortStableFunc(fields, func(a, b field) int { return strings.Compare(a.name, b.name) })
	return collect.Join(fields, s.Between, func(f field) string { return f.name + s.Equals + f.value })
}
