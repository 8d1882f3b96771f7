"""An example of a code agent with structured output. Add `examples.contracts` to STEWARD_APPS."""
