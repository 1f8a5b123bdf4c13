package source

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/executor/internal/connector/source/dialect"
	"github.com/sluice-data/sluice/executor/internal/connector/source/grid"
)

// frameOf gives a file's names and the number of its rows, as in "a,b: 2", or the error. Bars stand for line ends.
func frameOf(t *testing.T, content string, o Options) string {
	t.Helper()
	in := &inspection{Options: o}
	in.gatherNames()
	table, err := grid.CSV(
		t.Context(),
		folder{"t.csv": strings.ReplaceAll(content, "|", "\n")}.find(t)[0].grid(),
		in.gridOptions(),
	)
	if err != nil {
		return err.Error()
	}
	rows, err := table.Rows(t.Context())
	must(t, err)
	defer rows.Close()
	count := 0
	for _, _, err := rows.Next(); err == nil; _, _, err = rows.Next() {
		count++
	}
	return fmt.Sprintf("%s: %d", strings.Join(table.Names, ","), count)
}

// wantFrames takes a name in backquotes for the option that an error must name.
func wantFrames(t *testing.T, o Options, cases [][2]string) {
	t.Helper()
	for _, c := range cases {
		got, stops := frameOf(t, c[0], o), strings.HasPrefix(c[1], "`")
		if stops && !strings.Contains(got, c[1]) || !stops && got != c[1] || strings.Contains(got, canary) {
			t.Errorf("%s\n got %s\nwant %s", c[0], got, c[1])
		}
	}
}

func before(names ...string) (columns []catalog.Column) {
	for _, name := range names {
		columns = append(columns, catalog.Column{Name: name})
	}
	return columns
}

func TestTitlesNeedProof(t *testing.T) {
	wantFrames(t, Options{}, [][2]string{
		{"tag|red|green;teal|blue;navy|gold;sand", "`separator`"},
		{"tag|red||green;teal|blue;navy|gold;sand", "`separator`"},
		{"full name|Ames, Ann|Berg, Bo|Cole, Cy", "`separator`"},
		{"route|a;b;c|d;e;f|g;h;i", "`separator`"},
		{"Plant list|family;genus|Rosaceae;Rosa|Fagaceae;Quercus", "family,genus: 2"},
		{"Plant list||Family;Genus|Rosaceae;Rosa|Fagaceae;Quercus", "Family,Genus: 2"},
		{"Plant list|Family;Genus;Species|Rosaceae;Rosa;Canina|Fagaceae;Quercus;Robur", "Family,Genus,Species: 2"},
		{
			"Society,,,,|Register,,,,|,,,,|Family,Genus,Species,Variety,|F1,,,,Roses|,G1,,,Rosa|,,S1,,Dog|,,,V1,Pink",
			"Family,Genus,Species,Variety,column5: 4",
		},
		{"Society,,,,|Family,Genus,Species,Variety,|F1,,,,Roses|,G1,,,Rosa|,,S1,,Dog|,,,V1,Pink", "`skip`"},
		{
			"Society,Spring,,|Family,Genus,Species,Variety|Rosaceae,Rosa,Canina,Pink|Fagaceae,Quercus,Robur,Tall",
			"`skip`",
		},
		{"a,b,|x,y,z|u,v,w", "a,b,column3: 2"},
	})
	wantFrames(
		t,
		withDialect(dialect.Dialect{Separator: "\t"}),
		[][2]string{{"tag|red|green;teal|blue;navy|gold;sand", "tag: 4"}},
	)
}

func TestARowOfDataIsNoPartOfTheHeader(t *testing.T) {
	wantFrames(t, Options{}, [][2]string{
		{"Ann,flu,Trier|Bo,flu,Ulm|Cy,gout,Kiel", "`header_rows`"},
		{"name,x,y|,excused,late|Bo,1,2|Cy,3,4", "`header_rows`"},
		{"name,x,y|(new),(waived),(due)|Bo,1,2|Cy,3,4", "`header_rows`"},
		{",score,rank|Ann,excused,late|Bo,1,2|Cy,3,4", "`header_rows`"},
		{"name,score,score|Ann,excused,late|Bo,1,2|Cy,3,4", "`header_rows`"},
		{"name,x,y|,pending,pending|Bo,1,2|Cy,3,4", "name,x,y: 3"},
		{"sex,age|m,(refused)|f,30|f,40", "sex,age: 3"},
		{"name,x,y|,£5,£6|Bo,1,2|Cy,3,4", "`header_rows`"},
		{"name,dose,pressure|,mg/dL,mmHg|Bo,1,2|Cy,3,4", "name,dose,pressure: 2"},
		{"name,area|(text),[m2]|Bo,1|Cy,3", "name,area: 2"},
		{",sales,costs|region,net,gross|north,1,2|south,3,4", "region,net,gross: 2"},
	})
	two := withDialect(dialect.Dialect{HeaderRows: new(2)})
	wantFrames(t, two, [][2]string{
		{"sales,,|q1,q2,q3|1,2,3|4,5,6", "sales q1,sales q2,sales q3: 2"},
		{"Report,,|sales,,costs|q1,q2,q1|1,2,3|4,5,6", "sales q1,sales q2,costs q1: 2"},
	})
	two.Before = before("name", "x", "y")
	wantFrames(t, two, [][2]string{{"name,x,y|,furlong,stone|Bo,1,2", "name,x,y: 1"}})
}

func TestALabelGoesToTheColumnsThatItSpans(t *testing.T) {
	const twoRows = "|1,2,3,4,5,6|1,2,3,4,5,6"
	wantFrames(t, Options{}, [][2]string{
		{",north,,south,,|id,lo,hi,lo,hi,total" + twoRows, "id,north lo,north hi,south lo,south hi,total: 2"},
		{",north,,south,,|id,q1,q2,q1,q2,q3" + twoRows, "id,north q1,north q2,south q1,south q2,south q3: 2"},
		{
			"id,north,,,,all|,shop,,web,,|,lo,hi,lo,hi," + twoRows,
			"id,north shop lo,north shop hi,north web lo,north web hi,all: 2",
		},
		{",north,,,south,|lo,mid,hi,lo,mid,hi" + twoRows, "`skip`"},
		{"id,sales,,costs,,n|,2023,2024,2023,2024," + twoRows, "`header_rows`"},
		{"Person,,Address,|first,last,street,city|Ann,Ames,Elm,Ulm|Bo,Berg,Oak,Kiel", "`header_rows`"},
	})
	known := Options{Before: before("id", "north lo", "north hi", "south lo", "south hi", "south total")}
	wantFrames(
		t,
		known,
		[][2]string{
			{",north,,south,,|id,lo,hi,lo,hi,total" + twoRows, "id,north lo,north hi,south lo,south hi,south total: 2"},
		},
	)
}

func TestAProtectedHeaderNeedsProof(t *testing.T) {
	const stop = "`header_rows`"
	wantFrames(t, protected, [][2]string{
		{"Zqx Canary,flu,Trier|Ann Ames,flu,Ulm", stop},
		{"Zqx Canary,flu,Trier|Ann Ames,gout,Ulm|Bo Berg,cold,Kiel", stop},
		{"Canary,flu,Trier|Ann Ames,gout,Ulm|Bo Berg,cold,Kiel", stop},
		{"Canary,Trier|Ames,Ulm|Berg,Kiel", stop},
		{"Zqx Canary,Kansas City|Ann Ames,Ulm", stop},
		{"Zqx Canary,1984|Ann Ames,1990", stop},
		{"Zqx Canary,unknown|Ann Ames,34", stop},
		{"P-001,Canary|P-002,Ames", stop},
		{"Zqx Canary|Ann Ames|Bo Berg", stop},
		{"Zqx Canary,flu", stop},
		{"name,diagnosis,city|Ann Ames,flu,Ulm", "name,diagnosis,city: 1"},
		{"Full Name,Home town|Ann Ames,Bad Tölz", "Full Name,Home town: 1"},
		{"Name,Klasse,Hobby|Ann,Blau,Reiten", "Name,Klasse,Hobby: 1"},
		{"ward_kind,carer|east,ames|west,berg", "ward_kind,carer: 2"},
		{"zqx_canary,flu|ann_ames,gout", stop},
		{"who,what|Ann,flu", "who,what: 1"},
		{"Carer,Ward|Ann Ames,East|Bo Berg,West", "Carer,Ward: 2"},
		{"Who,Born|Ann,1990-01-31", "Who,Born: 1"},
		{"Who,Ward|Ann,B12", "Who,Ward: 1"},
		{"Who,2023|Ann,5", "Who,2023: 1"},
		{"name,email", "name,email: 0"},
	})
	const unclear = "Carer,Ward|Ann,East"
	for _, configure := range []func(*Options){
		func(o *Options) { o.HeaderRows = new(1) },
		func(o *Options) { o.Named = map[string]bool{"carer": true} },
		func(o *Options) { o.Before = before("carer", "ward") },
	} {
		o := protected
		wantFrames(t, o, [][2]string{{unclear, stop}})
		configure(&o)
		wantFrames(t, o, [][2]string{{unclear, "Carer,Ward: 1"}})
	}
	wantLoad(
		t,
		folder{"1.csv": "name,city\nAnn,Ulm", "2.csv": canary + ",Kiel\nBo,Trier"}.find(t),
		protected,
		outcome{refusal: "2.csv"},
	)
}
