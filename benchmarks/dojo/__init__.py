"""AgentDojo's side of `benchmarks.injection`."""
