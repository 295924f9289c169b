// Package metricstable adds a run's counters to a MySQL table.
package metricstable

import (
	"context"
	"fmt"
	"strings"

	"ferry/shared/job"
	"ferry/shared/sink/mysqlconn"
)

// ddl has the columns of FlinkX's, so that both can write to one table and its queries keep working.
const ddl = `CREATE TABLE IF NOT EXISTS %s (
  id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  job_id VARCHAR(255), job_name VARCHAR(255), task_id VARCHAR(255), task_name VARCHAR(255), subtask_index VARCHAR(100),
  metric_name VARCHAR(100), metric_value VARCHAR(100),
  gmt_create DATETIME DEFAULT CURRENT_TIMESTAMP
) DEFAULT CHARSET = utf8mb4`

// Write adds a row for each of a run's counters to the job's metrics table, which it creates if need be.
func Write(ctx context.Context, spec job.Metrics, o mysqlconn.Options, jobName, runID string, metrics []job.Pair) error {
	c, err := mysqlconn.Dial(ctx, *spec.Database, o, mysqlconn.ForRows)
	if err != nil {
		return err
	}
	defer c.Close()
	table, err := c.Table(spec.Table)
	if err != nil {
		return fmt.Errorf("metrics table: %w", err)
	}
	var args []any
	for _, metric := range metrics {
		args = append(args, runID, jobName, runID, jobName, metric.Name, metric.Value)
	}
	insert := "INSERT INTO " + table.String() + " (job_id, job_name, task_id, task_name, subtask_index, metric_name, metric_value) VALUES " +
		strings.Repeat(", (?, ?, ?, ?, '0', ?, ?)", len(metrics))[2:]
	// Creating needs a grant even when the table exists, so it is not tried first.
	if _, err = c.Exec(ctx, insert, args...); mysqlconn.Code(err) == mysqlconn.CodeNoSuchTable {
		if _, err = c.Exec(ctx, fmt.Sprintf(ddl, table)); err == nil {
			_, err = c.Exec(ctx, insert, args...)
		}
	}
	if err != nil {
		return fmt.Errorf("write metrics to %s: %w", table, err)
	}
	return nil
}
