package api

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/sluice-data/sluice/catalog"
	"github.com/sluice-data/sluice/internal/contract"
	"github.com/sluice-data/sluice/internal/fault"
)

const icebergPrefix = "/iceberg/v1"

var icebergEndpoints = []string{
	"GET /v1/{prefix}/namespaces",
	"GET /v1/{prefix}/namespaces/{namespace}",
	"HEAD /v1/{prefix}/namespaces/{namespace}",
	"GET /v1/{prefix}/namespaces/{namespace}/tables",
	"GET /v1/{prefix}/namespaces/{namespace}/tables/{table}",
	"HEAD /v1/{prefix}/namespaces/{namespace}/tables/{table}",
}

// icebergError returns a problem in the Iceberg REST catalog's form. missing is the exception's name for a 404.
func icebergError(p *problem, missing string) gin.H {
	name := map[int]string{
		http.StatusBadRequest: "BadRequestException", http.StatusUnauthorized: "NotAuthorizedException",
		http.StatusForbidden: "ForbiddenException", http.StatusNotFound: missing,
	}[p.Status]
	return gin.H{"error": gin.H{"message": p.Detail, "type": cmp.Or(name, "RESTException"), "code": p.Status}}
}

// routeIceberg serves the read side of the Iceberg REST catalog, in which a zone is a namespace.
func (s *server) routeIceberg(g *gin.RouterGroup) {
	read := func(path, missing string, do func(call, *gin.Context) (any, error)) {
		g.Match([]string{http.MethodGet, http.MethodHead}, path, func(c *gin.Context) {
			body, err := do(callOf(c.Request.Context()), c)
			switch {
			case err != nil:
				p := s.problemOf(err)
				c.JSON(p.Status, icebergError(p, missing))
			case c.Request.Method == http.MethodHead:
				c.Status(http.StatusNoContent)
			default:
				c.JSON(http.StatusOK, body)
			}
		})
	}
	read("/config", "", func(c call, _ *gin.Context) (any, error) {
		config := gin.H{"defaults": gin.H{}, "overrides": gin.H{}, "endpoints": icebergEndpoints}
		return config, c.Guard.Permit(c.ctx, c.who, "read_metadata", "")
	})
	read("/namespaces", "NoSuchNamespaceException", listNamespaces)
	read("/namespaces/:zone", "NoSuchNamespaceException", func(c call, r *gin.Context) (any, error) {
		zone, err := findZone(c, r.Param("zone"))
		return gin.H{"namespace": []string{zone.Name}, "properties": gin.H{"comment": zone.Description}}, err
	})
	read("/namespaces/:zone/tables", "NoSuchNamespaceException", listTables)
	read("/namespaces/:zone/tables/:table", "NoSuchTableException", func(c call, r *gin.Context) (any, error) {
		name := r.Param("zone") + "." + r.Param("table")
		if r.Request.Method == http.MethodHead {
			return nil, c.CheckTable(c.ctx, c.who, name)
		}
		return c.LoadTable(c.ctx, c.who, name)
	})
	g.Match([]string{http.MethodPost, http.MethodPut, http.MethodDelete}, "/*any", func(r *gin.Context) {
		// The gate denies this and records it. If it did not, there would still be no way to write.
		c := callOf(r.Request.Context())
		if err := c.Guard.Permit(c.ctx, c.who, "write_iceberg", ""); err != nil {
			s.abort(r, err)
			return
		}
		s.abort(r, fault.New(fault.Denied, "this catalog is read-only"))
	})
}

func findZone(c call, name string) (catalog.Zone, error) {
	zones, err := c.Zones(c.ctx, c.who)
	if err != nil {
		return catalog.Zone{}, err
	}
	i := slices.IndexFunc(zones.Items, func(z catalog.Zone) bool { return strings.EqualFold(z.Name, name) })
	if i < 0 {
		return catalog.Zone{}, fault.New(fault.NotFound, "there is no zone %q", name)
	}
	return zones.Items[i], nil
}

func listNamespaces(c call, r *gin.Context) (any, error) {
	namespaces := [][]string{}
	if parent := r.Query("parent"); parent != "" {
		_, err := findZone(c, parent)
		return gin.H{"namespaces": namespaces}, err
	}
	zones, err := c.Zones(c.ctx, c.who)
	for _, zone := range zones.Items {
		namespaces = append(namespaces, []string{zone.Name})
	}
	return gin.H{"namespaces": namespaces}, err
}

func listTables(c call, r *gin.Context) (any, error) {
	zone, err := findZone(c, r.Param("zone"))
	if err != nil {
		return nil, err
	}
	list := func(p contract.Paging) (contract.Page[string], error) {
		return c.ReadableTables(c.ctx, c.who, zone.Name, p)
	}
	var page contract.Page[string]
	// A client that sends no pageToken does not support paging, and gets all tables at once.
	if token, paged := r.GetQuery("pageToken"); paged {
		size, _ := strconv.Atoi(r.Query("pageSize"))
		page, err = list(contract.Paging{Limit: min(cmp.Or(max(size, 0), 1000), 1000), Cursor: token})
	} else {
		page.Items, err = contract.All(list)
	}
	identifiers := []gin.H{}
	for _, name := range page.Items {
		table := strings.TrimPrefix(name, zone.Name+".")
		identifiers = append(identifiers, gin.H{"namespace": []string{zone.Name}, "name": table})
	}
	return gin.H{"identifiers": identifiers, "next-page-token": page.NextCursor}, err
}
