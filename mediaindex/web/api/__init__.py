"""The API's root, schema and exception handler."""
