package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"sync"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"
)

// A server dequeues one task at a time, so many small ones drain a backlog fastest. A light load is
// served by fewer, since each polls Redis.
const (
	asynqServers, asynqConcurrency           = 16, 16
	asynqLightServers, asynqLightConcurrency = 4, 32
	asynqLightRate                           = 1000

	asynqCheck = 10 * time.Millisecond
	// Without it, the first tasks of each second would wait for the next check.
	asynqEarly = 100 * time.Millisecond
)

func asynqSettings() string {
	return fmt.Sprintf("%d servers of Concurrency %d (%d of %d at %d a second), "+
		"both check intervals %s, %d connections, "+
		"tasks due %s early and in deadline order, Redis with its append-only file on",
		asynqServers, asynqConcurrency, asynqLightServers, asynqLightConcurrency, asynqLightRate, asynqCheck,
		peerConns, asynqEarly)
}

type asynqPeer struct {
	*shop
	addr    string
	queue   string
	redis   *redis.Client
	servers []*asynq.Server
	stop    context.CancelFunc
}

func openAsynq(ctx context.Context, db *database, to *subscriber, addr string) (entrant, error) {
	if addr == "" {
		return nil, errors.New("LAPSE_TEST_REDIS_ADDR is not set")
	}
	s, err := openShop(ctx, db, to, peerConns)
	if err != nil {
		return nil, err
	}
	a := &asynqPeer{
		shop:  s,
		addr:  addr,
		queue: "bench-" + newTag(),
		redis: redis.NewClient(&redis.Options{Addr: addr, PoolSize: 32}),
	}
	if err := a.requireAppendOnly(ctx); err != nil {
		a.close(ctx)
		return nil, err
	}
	return a, nil
}

func (a *asynqPeer) requireAppendOnly(ctx context.Context) error {
	config, err := a.redis.ConfigGet(ctx, "appendonly").Result()
	if err != nil {
		return fmt.Errorf("LAPSE_TEST_REDIS_ADDR: %w", err)
	}
	if config["appendonly"] != "yes" {
		return errors.New("the benchmark needs Redis with appendonly yes")
	}
	return nil
}

func (a *asynqPeer) start(ctx context.Context, s schedule) error {
	ctx, a.stop = context.WithCancel(ctx)
	servers := asynqServers
	concurrency := asynqConcurrency
	if s.perSecond > 0 && s.perSecond <= asynqLightRate {
		servers = asynqLightServers
		concurrency = asynqLightConcurrency
	}
	for range servers {
		server := asynq.NewServer(asynq.RedisClientOpt{Addr: a.addr}, asynq.Config{
			Concurrency:              concurrency,
			TaskCheckInterval:        asynqCheck,
			DelayedTaskCheckInterval: asynqCheck,
			Queues:                   map[string]int{a.queue: 1},
			BaseContext:              func() context.Context { return ctx },
			LogLevel:                 asynq.ErrorLevel,
		})
		if err := server.Start(asynq.HandlerFunc(a.handle)); err != nil {
			return err
		}
		a.servers = append(a.servers, server)
	}
	return nil
}

func (a *asynqPeer) handle(ctx context.Context, task *asynq.Task) error {
	var j job
	if err := json.Unmarshal(task.Payload(), &j); err != nil {
		return err
	}
	return a.timeOut(ctx, j)
}

// load gives each task its order's id. asynq keeps whole seconds and sorts a second's tasks by id, so
// they come in deadline order and no worker waits on a late task while an earlier one is due.
func (a *asynqPeer) load(ctx context.Context, s schedule) error {
	if err := a.insertOrders(ctx, s); err != nil {
		return err
	}
	client := asynq.NewClientFromRedisClient(a.redis)
	err := inChunks(ctx, s.orders, 100, 32, func(ctx context.Context, from, to int) error {
		for i := from; i < to; i++ {
			payload, err := json.Marshal(s.job(i))
			if err != nil {
				return err
			}
			_, err = client.EnqueueContext(ctx, asynq.NewTask("timeout", payload),
				asynq.Queue(a.queue), asynq.TaskID(s.id(i)), asynq.ProcessAt(s.deadline(i).Add(-asynqEarly)))
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return a.start(ctx, s)
}

func (a *asynqPeer) close(ctx context.Context) {
	if a.stop != nil {
		a.stop()
	}
	var stopping sync.WaitGroup
	for _, server := range a.servers {
		stopping.Go(server.Shutdown)
	}
	stopping.Wait()
	if err := a.deleteKeys(context.WithoutCancel(ctx)); err != nil {
		log.Printf("asynq queue %s was left behind: %v", a.queue, err)
	}
	_ = a.redis.Close()
	a.disconnect()
}

func (a *asynqPeer) deleteKeys(ctx context.Context) error {
	for cursor := uint64(0); ; {
		keys, next, err := a.redis.Scan(ctx, cursor, "asynq:{"+a.queue+"}:*", 5000).Result()
		if err == nil && len(keys) > 0 {
			err = a.redis.Del(ctx, keys...).Err()
		}
		if err != nil {
			return err
		}
		cursor = next
		if cursor == 0 {
			return a.redis.SRem(ctx, "asynq:queues", a.queue).Err()
		}
	}
}
