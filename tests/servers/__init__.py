"""Real Spark, Hadoop and S3 servers for tests and benchmarks, bound to loopback."""
