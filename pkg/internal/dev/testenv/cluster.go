package testenv

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"
)

const clusterSize = 3

// A RabbitCluster is three RabbitMQ 4 nodes on loopback. Each can be stopped, killed and started again.
type RabbitCluster struct {
	Nodes []*Rabbit
	epmd  *epmd
}

// StartRabbitCluster starts the nodes and waits until they have joined. extraConfig is
// more lines for each rabbitmq.conf.
func StartRabbitCluster(ctx context.Context, extraConfig string) (*RabbitCluster, error) {
	c := &RabbitCluster{epmd: &epmd{port: freePort()}}
	if err := c.start(ctx, extraConfig); err != nil {
		return nil, errors.Join(fmt.Errorf("start a RabbitMQ cluster: %w", err), c.Close())
	}
	return c, nil
}

func (c *RabbitCluster) start(ctx context.Context, extraConfig string) error {
	config := []string{"cluster_formation.peer_discovery_backend = classic_config"}
	var names []string
	for i := range clusterSize {
		names = append(names, fmt.Sprintf("lapse%d@localhost", i+1))
		config = append(config, fmt.Sprintf("cluster_formation.classic_config.nodes.%d = %s", i+1, names[i]))
	}
	opts := RabbitOptions{Config: strings.Join(append(config, extraConfig), "\n")}
	cookie := []byte(rand.Text())
	for _, name := range names {
		node, err := newRabbit(ctx, opts, "4", name, c.epmd)
		if err != nil {
			return err
		}
		node.clustered = true
		c.Nodes = append(c.Nodes, node)
		if err := os.WriteFile(node.dir.file(".erlang.cookie"), cookie, 0o400); err != nil {
			return err
		}
	}
	if err := c.epmd.start(ctx, c.Nodes[0].program); err != nil {
		return err
	}
	group, starting := errgroup.WithContext(ctx)
	for _, node := range c.Nodes {
		group.Go(func() error { return node.Start(starting) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	_, err := c.Nodes[0].Ctl(ctx, "await_online_nodes", strconv.Itoa(clusterSize), "--timeout", "60")
	return err
}

// URL names every node, separated by commas, as broker.url takes them.
func (c *RabbitCluster) URL() string {
	urls := make([]string, len(c.Nodes))
	for i, node := range c.Nodes {
		urls[i] = node.URL()
	}
	return strings.Join(urls, ",")
}

// The Raft member is asked, since the queue's record can name a leader that has just died.
const leaderQuery = `{ok, Q} = rabbit_amqqueue:lookup(rabbit_misc:r(<<"/">>, queue, base64:decode("%s"))),
{Member, _} = amqqueue:get_pid(Q),
{ok, _, {_, Leader}} = ra:members({Member, node()}, 30000),
Leader.`

// Leader returns the node that leads a quorum queue. During an election it may fail; ask again.
func (c *RabbitCluster) Leader(ctx context.Context, queue string) (*Rabbit, error) {
	for _, asked := range c.Nodes {
		if !asked.server.running() {
			continue
		}
		out, err := asked.Ctl(ctx, "eval", fmt.Sprintf(leaderQuery, base64.StdEncoding.EncodeToString([]byte(queue))))
		if err != nil {
			return nil, fmt.Errorf("find the leader of quorum queue %s: %w", queue, err)
		}
		for _, node := range c.Nodes {
			if strings.TrimSpace(out) == node.node {
				return node, nil
			}
		}
		return nil, fmt.Errorf("find the leader of quorum queue %s: %q is not one of the nodes", queue, out)
	}
	return nil, errors.New("no node of the cluster is running")
}

// Close stops every node and removes its data.
func (c *RabbitCluster) Close() error {
	var errs []error
	for _, node := range c.Nodes {
		errs = append(errs, node.Close())
	}
	return errors.Join(append(errs, c.epmd.stop())...)
}
