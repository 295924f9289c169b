package store

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
)

type call[In, Out any] = func(context.Context, *In, ...func(*dynamodb.Options)) (*Out, error)

// client is the calls that the store makes. With the SDK's own client in a Store, the linker would keep all of DynamoDB's
// calls in the command, since the console's templates could name any.
type client struct {
	GetItem            call[dynamodb.GetItemInput, dynamodb.GetItemOutput]
	PutItem            call[dynamodb.PutItemInput, dynamodb.PutItemOutput]
	UpdateItem         call[dynamodb.UpdateItemInput, dynamodb.UpdateItemOutput]
	DeleteItem         call[dynamodb.DeleteItemInput, dynamodb.DeleteItemOutput]
	TransactWriteItems call[dynamodb.TransactWriteItemsInput, dynamodb.TransactWriteItemsOutput]

	query call[dynamodb.QueryInput, dynamodb.QueryOutput]
	scan  call[dynamodb.ScanInput, dynamodb.ScanOutput]
}

func newClient(cfg aws.Config) client {
	c := dynamodb.NewFromConfig(cfg)
	return client{c.GetItem, c.PutItem, c.UpdateItem, c.DeleteItem, c.TransactWriteItems, c.Query, c.Scan}
}

// Query implements dynamodb.QueryAPIClient.
func (c client) Query(ctx context.Context, in *dynamodb.QueryInput, o ...func(*dynamodb.Options)) (*dynamodb.QueryOutput, error) {
	return c.query(ctx, in, o...)
}

// Scan implements dynamodb.ScanAPIClient.
func (c client) Scan(ctx context.Context, in *dynamodb.ScanInput, o ...func(*dynamodb.Options)) (*dynamodb.ScanOutput, error) {
	return c.scan(ctx, in, o...)
}
