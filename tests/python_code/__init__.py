"""Python functions in enclaves. tests/snippets has the answers that are compared with Spark's."""
