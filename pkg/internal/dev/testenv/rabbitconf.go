package testenv

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

const pluginName = "rabbitmq_delayed_message_exchange"

var pluginFile = regexp.MustCompile(`^` + pluginName + `(?:-v?(\d+\.\d+))?`)

// The write-ahead log's default of 512 MiB would be kept in memory and replayed at each restart.
const rabbitConf = `listeners.tcp.1 = %s
raft.wal_max_size_bytes = 33554432
log.console = true
log.file = false
%s
`

// Busy-waiting schedulers would take the cores from the code under test.
const erlangFlags = "+sbwt none +sbwtdcpu none +sbwtdio none " +
	"-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}"

// newRabbit finds a broker of the series, or of the plugin's, and writes the node's files.
func newRabbit(ctx context.Context, opts RabbitOptions, series, node string, mapper *epmd) (*Rabbit, error) {
	var plugins, extraPath string
	if opts.PluginDir != "" {
		dir, builtFor, err := findPlugin(opts.PluginDir)
		if err != nil {
			return nil, err
		}
		plugins = pluginName
		extraPath = ":" + dir
		if builtFor != "" {
			series = builtFor
		}
	}
	program, err := rabbitProgram(series).Path(ctx)
	if err != nil {
		return nil, err
	}
	dir, err := openWorkdir(opts.Dir, "rabbitmq")
	if err != nil {
		return nil, fmt.Errorf("start RabbitMQ: %w", err)
	}
	bundled, version := rabbitPlugins(program)
	// A broker cannot open the data of a distant series, and which one is found can change between runs.
	data := dir.file("data-" + strings.TrimSuffix(version, filepath.Ext(version)))
	r := &Rabbit{
		program: program, node: node, dir: dir, data: data, pluginPath: bundled + extraPath,
		port: freePort(), distPort: freePort(), epmd: mapper,
	}
	err = errors.Join(
		os.WriteFile(dir.file("rabbitmq.conf"), fmt.Appendf(nil, rabbitConf, r.Addr(), opts.Config), 0o600),
		os.WriteFile(dir.file("enabled_plugins"), []byte("["+plugins+"].\n"), 0o600),
		os.WriteFile(dir.file("rabbitmq-env.conf"), nil, 0o600),
	)
	if err != nil {
		return nil, errors.Join(err, dir.close())
	}
	return r, nil
}

// findPlugin returns dir as an absolute path, and the broker series in the plugin's file name.
func findPlugin(dir string) (abs, series string, err error) {
	abs, err = filepath.Abs(dir)
	if err != nil {
		return "", "", err
	}
	entries, err := os.ReadDir(abs)
	if err != nil {
		return "", "", fmt.Errorf("plugin folder: %w", err)
	}
	for _, e := range entries {
		if m := pluginFile.FindStringSubmatch(e.Name()); m != nil {
			return abs, m[1], nil
		}
	}
	return "", "", fmt.Errorf("plugin folder %s holds no %s-VERSION, as an .ez file or unpacked", abs, pluginName)
}

// environ names every file and port, so that nothing of a system-wide broker is read or written.
func (r *Rabbit) environ() []string {
	return append(environWithout("RABBITMQ_", "ERL_", "XDG_CONFIG_HOME="),
		"PATH="+erlangDir(r.program)+":"+os.Getenv("PATH"),
		"HOME="+r.dir.path,
		"ERL_FLAGS="+erlangFlags,
		"ERL_EPMD_PORT="+strconv.Itoa(r.epmd.port),
		"ERL_CRASH_DUMP_SECONDS=0",
		"RABBITMQ_NODENAME="+r.node,
		"RABBITMQ_DIST_PORT="+strconv.Itoa(r.distPort),
		"RABBITMQ_CONF_ENV_FILE="+r.dir.file("rabbitmq-env.conf"),
		"RABBITMQ_CONFIG_FILE="+r.dir.file("rabbitmq.conf"),
		"RABBITMQ_CONFIG_FILES="+r.dir.file("conf.d"),
		"RABBITMQ_ADVANCED_CONFIG_FILE="+r.dir.file("advanced.config"),
		"RABBITMQ_ENABLED_PLUGINS_FILE="+r.dir.file("enabled_plugins"),
		"RABBITMQ_PLUGINS_DIR="+r.pluginPath,
		"RABBITMQ_MNESIA_BASE="+r.data,
		"RABBITMQ_LOG_BASE="+r.dir.path,
		"RABBITMQ_PID_FILE="+r.dir.file("pid"),
	)
}
