"""The web server, middleware, error pages, health probes and the API's root."""
