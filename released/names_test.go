// Package released_test holds the project to what its releases have promised.
package released_test

import (
	"flag"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/sluice-data/sluice/"

var record = flag.Bool("record", false, "add today's exported names to names.txt")

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestExportedNamesStayAsReleased(t *testing.T) {
	released, err := os.ReadFile("names.txt")
	must(t, err)
	today := exportedNames(t)
	for line := range strings.Lines(string(released)) {
		if !slices.Contains(today, strings.TrimSpace(line)) {
			t.Errorf("this was released, and is gone or has changed: %s", line)
		}
	}
	if *record && !t.Failed() {
		must(t, os.WriteFile("names.txt", []byte(strings.Join(today, "\n")+"\n"), 0o644))
	}
}

// exportedNames has a line for each name that another module can use, with its type.
func exportedNames(t *testing.T) (lines []string) {
	list := exec.CommandContext(
		t.Context(),
		"go",
		"list",
		"-export",
		"-deps",
		"-f",
		"{{.ImportPath}} {{.Name}} {{.Export}}",
		module+"...",
	)
	listed, err := list.Output()
	must(t, err)
	exports, public := map[string]string{}, []string{}
	for line := range strings.Lines(string(listed)) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 3)
		if exports[fields[0]] = fields[2]; strings.HasPrefix(line, module) && fields[1] != "main" && fields[2] != "" &&
			!strings.Contains(fields[0], "/internal/") {
			public = append(public, fields[0])
		}
	}
	imports := importer.ForCompiler(
		token.NewFileSet(),
		"gc",
		func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) },
	)
	for _, path := range public {
		p, err := imports.Import(path)
		must(t, err)
		for _, name := range p.Scope().Names() {
			if object := p.Scope().Lookup(name); object.Exported() {
				lines = append(lines, describe(strings.TrimPrefix(path, module)+"."+name, object)...)
			}
		}
	}
	slices.Sort(lines)
	return lines
}

func describe(name string, object types.Object) (lines []string) {
	add := func(part string, what any) { lines = append(lines, fmt.Sprint(name, part, " ", what)) }
	if constant, ok := object.(*types.Const); ok {
		add("", spell(object.Type())+" = "+constant.Val().ExactString())
		return lines
	}
	if _, isType := object.(*types.TypeName); !isType {
		add("", spell(object.Type()))
		return lines
	}
	if fields, ok := object.Type().Underlying().(*types.Struct); ok {
		add("", "struct")
		for field := range fields.Fields() {
			if field.Exported() {
				add("."+field.Name(), spell(field.Type()))
			}
		}
	} else {
		// An interface is one line, since a further method would break those who implement it.
		add("", spell(object.Type().Underlying()))
	}
	for method := range types.NewMethodSet(types.NewPointer(object.Type())).Methods() {
		if method.Obj().Exported() {
			add("."+method.Obj().Name(), spell(method.Type()))
		}
	}
	return lines
}

// spell leaves out the names of a function's parameters, which are free to change.
func spell(t types.Type) string {
	signature, ok := t.(*types.Signature)
	if !ok {
		return types.TypeString(t, (*types.Package).Name)
	}
	tuple := func(variables *types.Tuple) string {
		var spelled []string
		for v := range variables.Variables() {
			spelled = append(spelled, spell(v.Type()))
		}
		return "(" + strings.Join(spelled, ", ") + ")"
	}
	if signature.Variadic() {
		return "variadic func" + tuple(signature.Params()) + " " + tuple(signature.Results())
	}
	return "func" + tuple(signature.Params()) + " " + tuple(signature.Results())
}
