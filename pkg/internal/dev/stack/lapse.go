package main

import (
	"context"
	"errors"
	"io"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/lapse/lapse/pkg/internal/dev/testenv"
)

// Lapse's own settings.
const (
	envDatabaseURL = "LAPSE_DATABASE_URL"
	envBrokerURL   = "LAPSE_BROKER_URL"
	envPrefix      = "LAPSE_BROKER_PREFIX"
	envWatches     = "LAPSE_WATCHES"
	envHTTPAddr    = "LAPSE_HTTP_ADDR"
)

// startBackends returns a database and a broker under Lapse's own variables: those that
// the environment names there, else those it names for tests, else private ones.
func startBackends(ctx context.Context, pg testenv.PostgresOptions, mq testenv.RabbitOptions) (*servers, error) {
	testBroker := testenv.EnvBrokerURL
	if os.Getenv(testenv.EnvPluginBrokerURL) != "" {
		testBroker = testenv.EnvPluginBrokerURL
	}
	mq.PluginDir = os.Getenv(testenv.EnvPluginDir)
	return startServers(ctx, map[string]starter{
		envDatabaseURL: unlessNamed(testenv.EnvDatabaseURL, postgres(pg)),
		envBrokerURL:   unlessNamed(testBroker, rabbit(mq)),
	})
}

// lapse is a running API and consumer.
type lapse struct{ api, consumer *testenv.Process }

func startLapse(ctx context.Context, env map[string]string, log io.Writer) (*lapse, error) {
	opts := testenv.ProcessOptions{Env: env, Log: log}
	api, err := testenv.StartProcess(testenv.API, opts)
	if err != nil {
		return nil, err
	}
	consumer, err := testenv.StartProcess(testenv.Consumer, opts)
	if err != nil {
		api.Kill()
		return nil, err
	}
	if err = api.WaitReady(ctx); err == nil {
		err = consumer.WaitReady(ctx)
	}
	if err != nil {
		api.Kill()
		consumer.Kill()
		return nil, err
	}
	return &lapse{api: api, consumer: consumer}, nil
}

func (l *lapse) stop() error {
	var group errgroup.Group
	group.Go(l.api.Stop)
	group.Go(l.consumer.Stop)
	return group.Wait()
}

// onExit runs a deferred clean-up and adds its failure to *err.
func onExit(err *error, cleanUp func() error) { *err = errors.Join(*err, cleanUp()) }
