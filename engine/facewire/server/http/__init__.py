"""The HTTP transport. `transport.HttpTransport` is its interface."""
