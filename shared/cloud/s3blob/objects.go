package s3blob

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// maxDeletes is the most keys that one call deletes.
const maxDeletes = 1000

// Object is an entry of a listing.
type Object struct {
	Key     string
	Written time.Time // Zero for a group of keys.
}

// Objects yields what starts with prefix, in order. Given a delimiter, the keys that are equal up to it are one entry, which ends with it.
func (s *Store) Objects(ctx context.Context, prefix, delimiter string) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) {
		in := &s3.ListObjectsV2Input{Bucket: &s.bucket, Prefix: &prefix}
		if delimiter != "" {
			in.Delimiter = &delimiter
		}
		for pages := s3.NewListObjectsV2Paginator(s.client, in); pages.HasMorePages(); {
			call, cancel := context.WithTimeout(ctx, callTimeout)
			page, err := pages.NextPage(call)
			cancel()
			if err != nil {
				yield(Object{}, s.wrap(prefix, err))
				return
			}
			for _, object := range page.Contents {
				if !yield(Object{aws.ToString(object.Key), aws.ToTime(object.LastModified)}, nil) {
					return
				}
			}
			for _, group := range page.CommonPrefixes {
				if !yield(Object{Key: aws.ToString(group.Prefix)}, nil) {
					return
				}
			}
		}
	}
}

func (s *Store) deleteMany(ctx context.Context, keys []string) error {
	for some := range slices.Chunk(keys, maxDeletes) {
		batch := &types.Delete{Quiet: aws.Bool(true)}
		for _, key := range some {
			batch.Objects = append(batch.Objects, types.ObjectIdentifier{Key: &key})
		}
		call, cancel := context.WithTimeout(ctx, callTimeout)
		out, err := s.client.DeleteObjects(call, &s3.DeleteObjectsInput{Bucket: &s.bucket, Delete: batch})
		cancel()
		if err != nil {
			return s.wrap(some[0], err)
		}
		if len(out.Errors) > 0 {
			return s.wrap(aws.ToString(out.Errors[0].Key), fmt.Errorf("delete: %s", aws.ToString(out.Errors[0].Message)))
		}
	}
	return nil
}
