// Package s3blob is a blob.Store in an S3 bucket.
package s3blob

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"

	"ferry/shared/base/blob"
)

// callTimeout covers one operation with the SDK's retries.
const callTimeout = 45 * time.Second

// Store is a bucket. S3 tells a missing key from a forbidden one only to callers that may list the bucket.
type Store struct {
	client *s3.Client
	bucket string
}

// New returns the store in a bucket.
func New(client *s3.Client, bucket string) *Store { return &Store{client, bucket} }

// Get implements blob.Store.
func (s *Store) Get(ctx context.Context, key string) ([]byte, string, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	out, err := s.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &s.bucket, Key: &key})
	if code(err) == "NoSuchKey" {
		err = blob.ErrNotFound
	}
	if err != nil {
		return nil, "", s.wrap(key, err)
	}
	defer out.Body.Close()
	data, err := io.ReadAll(out.Body)
	return data, aws.ToString(out.ETag), s.wrap(key, err)
}

// Put implements blob.Store.
func (s *Store) Put(ctx context.Context, key string, data []byte) error {
	return s.put(ctx, &s3.PutObjectInput{Key: &key}, data)
}

// PutIf implements blob.Store.
func (s *Store) PutIf(ctx context.Context, key string, data []byte, version string) error {
	in := &s3.PutObjectInput{Key: &key, IfMatch: &version}
	if version == "" {
		in.IfMatch, in.IfNoneMatch = nil, aws.String("*")
	}
	err := s.put(ctx, in, data)
	switch code(err) {
	case "PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey":
		return blob.ErrChanged
	}
	return err
}

func (s *Store) put(ctx context.Context, in *s3.PutObjectInput, data []byte) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	in.Bucket, in.Body = &s.bucket, bytes.NewReader(data)
	_, err := s.client.PutObject(ctx, in)
	return s.wrap(*in.Key, err)
}

// List implements blob.Store.
func (s *Store) List(ctx context.Context, prefix string) (keys []string, _ error) {
	for object, err := range s.Objects(ctx, prefix, "") {
		if err != nil {
			return nil, err
		}
		keys = append(keys, object.Key)
	}
	return keys, nil
}

// Delete implements blob.Store.
func (s *Store) Delete(ctx context.Context, keys ...string) error {
	if len(keys) != 1 {
		return s.deleteMany(ctx, keys)
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_, err := s.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &s.bucket, Key: &keys[0]})
	return s.wrap(keys[0], err)
}

func (s *Store) wrap(key string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("s3://%s/%s: %w", s.bucket, key, err)
}

func code(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	return ""
}
