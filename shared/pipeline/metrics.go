package pipeline

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"ferry/shared/data/tally"
	"ferry/shared/job"
	"ferry/shared/job/param"
	"ferry/shared/sink/metricstable"
	"ferry/shared/source/httpapi"
)

// metricsTimeout keeps a dead gateway from using up the time left to end the run.
const metricsTimeout = 15 * time.Second

// reportMetrics sends an ended run's counters where metricPluginConf says, under FlinkX's names where it has them.
func (j *resolvedJob) reportMetrics(ctx context.Context, counts tally.Counts) error {
	spec := j.sync.Metrics
	if spec == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, metricsTimeout)
	defer cancel()
	counter := func(name string, value int64) job.Pair {
		return job.Pair{Name: name, Value: strconv.FormatInt(value, 10)}
	}
	metrics := []job.Pair{
		counter("numRead", counts.Read), counter("numWrite", counts.Written), counter("nErrors", counts.Dirty),
		counter("numFiltered", counts.Filtered), counter("numPages", counts.Pages), counter("byteRead", counts.Bytes),
	}
	if counts.SplitsWritten() {
		metrics = append(metrics, counter("numInserted", counts.Inserted), counter("numUpdated", counts.Updated), counter("numUnchanged", counts.Unchanged))
	}
	metrics = append(metrics, counter("numDeleted", counts.Deleted), counter("numRestored", counts.Restored))
	if spec.Database != nil {
		return metricstable.Write(ctx, *spec, j.databaseOptions(), j.run.Job.Name, j.run.ID, metrics)
	}
	return j.pushMetrics(ctx, *spec, metrics)
}

func (j *resolvedJob) pushMetrics(ctx context.Context, spec job.Metrics, metrics []job.Pair) error {
	gateway, err := j.params.Expand(spec.Gateway, param.URL)
	if err != nil {
		return err
	}
	label, err := j.params.Expand(cmp.Or(spec.JobName, j.run.Job.Name), param.Plain)
	if err != nil {
		return err
	}
	client, err := j.newClient(job.Client{}, spec.Gateway, j.params, nil)
	if err != nil {
		return err
	}
	defer client.Close()
	var body []byte
	for _, metric := range metrics {
		body = fmt.Appendf(body, "# TYPE ferry_%s gauge\nferry_%[1]s %s\n", metric.Name, metric.Value)
	}
	group := "job/" + url.PathEscape(label)
	if strings.Contains(label, "/") { // The gateway's own way to carry a slash.
		group = "job@base64/" + base64.URLEncoding.EncodeToString([]byte(label))
	}
	_, err = client.Do(ctx, httpapi.Request{
		Method: http.MethodPut, URL: strings.TrimSuffix(gateway, "/") + "/metrics/" + group,
		Header: http.Header{"Content-Type": {"text/plain; version=0.0.4"}}, Body: body,
	})
	return err
}
