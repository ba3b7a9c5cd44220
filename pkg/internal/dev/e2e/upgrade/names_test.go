package upgrade

import (
	"encoding/json"
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lapse/lapse/pkg/internal/dev/e2e/rig"
	"github.com/lapse/lapse/pkg/internal/order"
)

// namesFile lists all that a program written against a release may depend on, one to a line.
const namesFile = "names.txt"

var recordSource = flag.String("source", "../../../../..", "with -record, the `folder` of the release's source")

func TestNoNameOfAReleaseIsGone(t *testing.T) {
	inEachSet(t, namesFile, func(t *testing.T, dir string) {
		rig.Must(
			t,
			os.WriteFile(filepath.Join(dir, namesFile), []byte(strings.Join(publicNames(t, *recordSource), "\n")+"\n"),
				0o644),
		)
	}, func(t *testing.T, file string) {
		released, err := os.ReadFile(file)
		rig.Must(t, err)
		today := publicNames(t, "../../../../..")
		then := strings.Split(strings.TrimSpace(string(released)), "\n")
		for _, name := range then {
			if !slices.Contains(today, name) && !strings.Contains(name, " requires ") {
				t.Errorf("gone: %s", name)
			}
		}
		for _, name := range today {
			object, _, demands := strings.Cut(name, " requires ")
			if demands && !slices.Contains(then, name) && slices.Contains(then, object+" object") {
				t.Errorf("new: %s", name)
			}
		}
	})
}

func publicNames(t *testing.T, source string) []string {
	r := rig.New(t)
	r.StartAPI()
	consumer := r.StartConsumer()
	r.Upstream(`{"order_id":"o","action":"create","flow":"purchase","timeout":"1ms"}`, "not an event")
	r.Subscribe().Await(r.Create(`{"flow":"purchase","timeout":"50ms"}`).ID, order.EventCancelled)
	r.MustRun(nil, "reconcile")
	names := slices.Concat(routeNames(r), commandNames(r), goNames(t, source))
	for _, m := range regexp.MustCompile(`(?m)^([a-z_.]+):`).
		FindAllStringSubmatch(r.MustRun(nil, "config", "check"), -1) {
		names = append(names, "setting "+m[1])
	}
	for process, client := range map[string]*rig.Client{"api": r.Client, "consumer": rig.NewClient(t, consumer.URL())} {
		for _, m := range regexp.MustCompile(`(?m)^(lapse_\w+)(\{.*\})?`).
			FindAllStringSubmatch(string(client.Do(http.MethodGet, "/metrics", "").Body), -1) {
			names = append(names, "metric of the "+process+" "+m[1]+regexp.MustCompile(`="[^"]*"`).
				ReplaceAllString(m[2], ""))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

type schema struct {
	Ref        string `json:"$ref"`
	Type       json.RawMessage
	Enum       []json.RawMessage
	Required   []string
	Items      *schema
	Properties map[string]*schema
}

type content struct {
	Content map[string]struct{ Schema *schema }
}

// routeNames follows each route down to its fields, so that a schema may be renamed.
func routeNames(r *rig.Rig) (names []string) {
	api := rig.Call[struct {
		Components struct{ Schemas map[string]*schema }
		Paths      map[string]map[string]struct {
			Parameters  []struct{ Name, In string }
			RequestBody content
			Responses   map[string]content
		}
	}](r.Client, http.MethodGet, "/openapi.json", "")
	var walk func(at string, s *schema)
	walk = func(at string, s *schema) {
		if s == nil {
			return
		} else if s.Ref != "" {
			s = api.Components.Schemas[path.Base(s.Ref)]
		}
		names = append(names, at, strings.TrimSpace(at+" "+strings.ReplaceAll(string(s.Type), `"`, "")))
		for _, value := range s.Enum {
			names = append(names, at+" may be "+string(value))
		}
		for name, field := range s.Properties {
			walk(at+"."+name, field)
			if slices.Contains(s.Required, name) && strings.Contains(at, " takes") {
				names = append(names, at+" requires "+name)
			}
		}
		walk(at+"[]", s.Items)
	}
	for route, methods := range api.Paths {
		for method, op := range methods {
			at := strings.ToUpper(method) + " " + route
			for _, p := range op.Parameters {
				names = append(names, at+" "+p.In+" "+p.Name)
			}
			walk(at+" takes", op.RequestBody.Content["application/json"].Schema)
			for status, reply := range op.Responses {
				walk(at+" gives "+status, reply.Content["application/json"].Schema)
			}
		}
	}
	return names
}

func commandNames(r *rig.Rig, command ...string) (names []string) {
	for _, m := range regexp.MustCompile(`(?m)^  (?:([a-z][a-z-]+)  +[A-Z]|(?:-\w,|   ) (--[a-z-]+))`).
		FindAllStringSubmatch(r.MustRun(nil, append(command, "--help")...), -1) {
		names = append(names,
			strings.Join(slices.Concat([]string{"lapse-consumer"}, command, []string{m[1] + m[2]}), " "))
		if m[1] != "" && m[1] != "help" && m[1] != "completion" {
			names = append(names, commandNames(r, append(slices.Clone(command), m[1])...)...)
		}
	}
	return names
}

// goNames has each exported name of the packages that can be imported, with its type.
func goNames(t *testing.T, source string) (names []string) {
	for _, pkg := range []string{"configs", "migrations", "pkg/cli", "pkg/client"} {
		files, _ := filepath.Glob(filepath.Join(source, pkg, "*.go")) // the pattern is sound
		for _, file := range slices.DeleteFunc(files, func(f string) bool { return strings.HasSuffix(f, "_test.go") }) {
			parsed, err := parser.ParseFile(token.NewFileSet(), file, nil, 0)
			rig.Must(t, err)
			ast.FileExports(parsed)
			add := func(parts ...string) { names = append(names, "go "+pkg+" "+strings.Join(parts, " ")) }
			ast.Inspect(parsed, func(n ast.Node) bool {
				switch n := n.(type) {
				case *ast.FuncDecl:
					if n.Recv == nil {
						add(n.Name.Name, types.ExprString(n.Type))
					} else if owner := types.ExprString(n.Recv.List[0].Type); ast.IsExported(
						strings.TrimPrefix(owner, "*"),
					) {
						add(owner+"."+n.Name.Name, types.ExprString(n.Type))
					}
				case *ast.ValueSpec:
					add(n.Names[0].Name)
				case *ast.TypeSpec:
					add(n.Name.Name)
					for _, f := range fieldsOf(n.Type) {
						for _, name := range f.Names {
							add(n.Name.Name+"."+name.Name, types.ExprString(f.Type))
						}
					}
				default:
					return true
				}
				return false
			})
		}
	}
	return names
}

func fieldsOf(t ast.Expr) []*ast.Field {
	if s, ok := t.(*ast.StructType); ok {
		return s.Fields.List
	}
	return nil
}
