// Package contract holds the requests and answers that pass between the API, the service and the executor.
// The types' names and struct tags make up the OpenAPI document, and some of the types are stored in the catalog.
package contract
