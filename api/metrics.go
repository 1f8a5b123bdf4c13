package api

import (
	"strconv"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

type metrics struct {
	registry        *prometheus.Registry
	requests, steps *prometheus.CounterVec
	seconds         *prometheus.HistogramVec
	running, stale  prometheus.Gauge
}

func newMetrics() *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(registry)
	return &metrics{
		registry: registry,
		requests: add.NewCounterVec(
			prometheus.CounterOpts{Name: "sluice_http_requests_total", Help: "Requests that were answered."},
			[]string{"route", "status"},
		),
		seconds: add.NewHistogramVec(
			prometheus.HistogramOpts{Name: "sluice_http_request_seconds", Help: "How long requests took."},
			[]string{"route"},
		),
		steps: add.NewCounterVec(
			prometheus.CounterOpts{Name: "sluice_steps_total", Help: "Steps of this server's runs."},
			[]string{"status"},
		),
		running: add.NewGauge(prometheus.GaugeOpts{Name: "sluice_runs_running", Help: "Runs in progress."}),
		stale: add.NewGauge(
			prometheus.GaugeOpts{
				Name: "sluice_definition_stale",
				Help: "1 while the project's files are not valid, and older ones are in force.",
			},
		),
	}
}

// observe counts requests by the route's pattern, never by their address, which may hold personal data.
func (s *server) observe(c *gin.Context) {
	started := time.Now()
	c.Header("X-Content-Type-Options", "nosniff")
	c.Header("Cache-Control", "no-store")
	c.Next()
	route := "unknown"
	if c.FullPath() != "" {
		route = c.Request.Method + " " + c.FullPath()
	}
	s.metrics.requests.WithLabelValues(route, strconv.Itoa(c.Writer.Status())).Inc()
	s.metrics.seconds.WithLabelValues(route).Observe(time.Since(started).Seconds())
}

func (s *server) serveMetrics(c *gin.Context) {
	call := callOf(c.Request.Context())
	if err := call.Guard.Permit(call.ctx, call.who, "read_metrics", ""); err != nil {
		s.abort(c, err)
		return
	}
	promhttp.HandlerFor(s.metrics.registry, promhttp.HandlerOpts{}).ServeHTTP(c.Writer, c.Request)
}
