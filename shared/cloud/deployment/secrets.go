package deployment

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	managertypes "github.com/aws/aws-sdk-go-v2/service/secretsmanager/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"
	"github.com/tidwall/gjson"

	"ferry/shared/base/fault"
	"ferry/shared/base/secret"
)

const (
	// callTimeout covers one small AWS call with the SDK's retries.
	callTimeout = 20 * time.Second

	parameterTimeout = 3 * callTimeout

	// encodedPrefix starts a value that is stored in base64, because SSM takes {{...}} for a reference and refuses it.
	encodedPrefix = "ferry-base64:"
)

var errNoParameter = errors.New("no such parameter")

// Secrets resolves the references of an owner's jobs. It never reads the environment.
func (d Deployment) Secrets(cfg aws.Config, owner string) secret.Source {
	return func(ctx context.Context, scheme, name string) (string, error) {
		switch scheme {
		case secret.SchemeParameter:
			return d.parameterSecret(ctx, cfg, owner, name)
		case secret.SchemeManager:
			return d.managedSecret(ctx, cfg, owner, name)
		default:
			return "", fault.Invalidf("${%s:%s} cannot be read in a deployment: use ${secret:NAME}", scheme, name)
		}
	}
}

// PutSecret stores the value of an owner's ${secret:NAME}.
func (d Deployment) PutSecret(ctx context.Context, cfg aws.Config, owner, name, value string) error {
	path, err := d.parameterPath(owner, name)
	if err != nil {
		return err
	}
	in := &ssm.PutParameterInput{
		Name: &path, Value: aws.String(encode(value)), Overwrite: aws.Bool(true),
		Type: types.ParameterTypeSecureString, Tier: types.ParameterTierIntelligentTiering,
	}
	if d.Key != "" {
		in.KeyId = &d.Key
	}
	ctx, cancel := context.WithTimeout(ctx, parameterTimeout)
	defer cancel()
	if _, err := parameters(cfg).PutParameter(ctx, in); err != nil {
		return fmt.Errorf("store secret %s: %w", path, err)
	}
	return nil
}

func encode(value string) string {
	if strings.Contains(value, "{{") || strings.HasPrefix(value, encodedPrefix) {
		return encodedPrefix + base64.StdEncoding.EncodeToString([]byte(value))
	}
	return value
}

func decode(stored string) string {
	encoded, hasPrefix := strings.CutPrefix(stored, encodedPrefix)
	if value, err := base64.StdEncoding.DecodeString(encoded); hasPrefix && err == nil {
		return string(value)
	}
	return stored
}

// DeleteSecret removes an owner's ${secret:NAME}, or returns secret.ErrNotFound.
func (d Deployment) DeleteSecret(ctx context.Context, cfg aws.Config, owner, name string) error {
	path, err := d.parameterPath(owner, name)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, parameterTimeout)
	defer cancel()
	_, err = parameters(cfg).DeleteParameter(ctx, &ssm.DeleteParameterInput{Name: &path})
	if _, missing := errors.AsType[*types.ParameterNotFound](err); missing {
		err = secret.ErrNotFound
	}
	if err != nil {
		return fmt.Errorf("delete secret %s: %w", path, err)
	}
	return nil
}

// StoredSecret is one of an owner's secrets in SSM.
type StoredSecret struct {
	Name    string
	Value   string // Only from SharedSecrets.
	Written time.Time
}

// ListSecrets returns all of an owner's secrets, without their values.
func (d Deployment) ListSecrets(ctx context.Context, cfg aws.Config, owner string) ([]StoredSecret, error) {
	return d.listSecrets(ctx, cfg, owner, &ssm.GetParametersByPathInput{Path: aws.String(d.ownerPath(owner)), Recursive: aws.Bool(true)})
}

// SharedSecrets returns the secrets that NewSecretName has named, with their values.
func (d Deployment) SharedSecrets(ctx context.Context, cfg aws.Config, owner string) ([]StoredSecret, error) {
	all, err := d.listSecrets(ctx, cfg, owner, &ssm.GetParametersByPathInput{
		Path: aws.String(d.ownerPath(owner) + "/" + generatedFolder), WithDecryption: aws.Bool(true),
	})
	return slices.DeleteFunc(all, func(s StoredSecret) bool { return !IsGenerated(s.Name) }), err
}

func (d Deployment) listSecrets(ctx context.Context, cfg aws.Config, owner string, in *ssm.GetParametersByPathInput) ([]StoredSecret, error) {
	var all []StoredSecret
	for pages := ssm.NewGetParametersByPathPaginator(listCall(parameters(cfg).GetParametersByPath), in); pages.HasMorePages(); {
		call, cancel := context.WithTimeout(ctx, parameterTimeout)
		page, err := pages.NextPage(call)
		cancel()
		if err != nil {
			return nil, fmt.Errorf("list the secrets under %s: %w", *in.Path, err)
		}
		for _, p := range page.Parameters {
			s := StoredSecret{Name: strings.TrimPrefix(aws.ToString(p.Name), d.ownerPath(owner)+"/"), Written: aws.ToTime(p.LastModifiedDate)}
			if aws.ToBool(in.WithDecryption) {
				s.Value = decode(aws.ToString(p.Value))
			}
			all = append(all, s)
		}
	}
	return all, nil
}

// listCall is the one method that a paginator needs. A whole client in an interface would have the linker keep all
// of its methods, since the console's templates could call any: those of SSM are 3 MB.
type listCall func(context.Context, *ssm.GetParametersByPathInput, ...func(*ssm.Options)) (*ssm.GetParametersByPathOutput, error)

func (call listCall) GetParametersByPath(ctx context.Context, in *ssm.GetParametersByPathInput, o ...func(*ssm.Options)) (*ssm.GetParametersByPathOutput, error) {
	return call(ctx, in, o...)
}

// parameters returns a client that outlasts throttling. By default an account gets 40 reads and a few writes
// a second, which applying many jobs exceeds.
func parameters(cfg aws.Config) *ssm.Client {
	return ssm.NewFromConfig(cfg, func(o *ssm.Options) { o.RetryMaxAttempts = 10 })
}

func (d Deployment) parameterSecret(ctx context.Context, cfg aws.Config, owner, name string) (string, error) {
	path, err := d.parameterPath(owner, name)
	if err != nil {
		return "", err
	}
	value, err := readParameter(ctx, cfg, path)
	if errors.Is(err, errNoParameter) {
		missing := fault.BadCredential.Mark(secret.ErrNotFound)
		return "", fault.Permanent(fmt.Errorf("%w: the SSM parameter %s does not exist; store it with `ferry secret %s`", missing, path, name))
	}
	return decode(value), err
}

func readParameter(ctx context.Context, cfg aws.Config, path string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, parameterTimeout)
	defer cancel()
	out, err := parameters(cfg).GetParameter(ctx, &ssm.GetParameterInput{Name: &path, WithDecryption: aws.Bool(true)})
	if _, missing := errors.AsType[*types.ParameterNotFound](err); missing {
		return "", errNoParameter
	}
	if err != nil {
		return "", fmt.Errorf("read SSM parameter %s: %w", path, err)
	}
	return aws.ToString(out.Parameter.Value), nil
}

func (d Deployment) managedSecret(ctx context.Context, cfg aws.Config, owner, reference string) (string, error) {
	name, key, hasKey := strings.Cut(reference, "#")
	id := name
	if !arn.IsARN(name) {
		if err := checkName(name); err != nil {
			return "", err
		}
		id = "ferry/" + d.Stack + "/" + owner + "/" + name
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	out, err := secretsmanager.NewFromConfig(cfg).GetSecretValue(ctx, &secretsmanager.GetSecretValueInput{SecretId: &id})
	if _, missing := errors.AsType[*managertypes.ResourceNotFoundException](err); missing {
		return "", fault.Permanent(fmt.Errorf("%w: create %s in Secrets Manager", secret.ErrNotFound, id))
	}
	if IsDenied(err) && arn.IsARN(name) {
		return "", fault.Permanent(fmt.Errorf("owner %s may not read %s: an administrator must tag that secret ferry-reader=%s/%[1]s: %[4]w", owner, id, d.Stack, err))
	}
	if err != nil {
		return "", fmt.Errorf("read secret %s: %w", id, err)
	}
	value := aws.ToString(out.SecretString)
	if !hasKey {
		return value, nil
	}
	field := gjson.Get(value, gjson.Escape(key))
	if !field.Exists() {
		return "", fault.Permanent(fmt.Errorf("%w: %s is not a JSON object with the key %q", secret.ErrNotFound, id, key))
	}
	return field.String(), nil
}
