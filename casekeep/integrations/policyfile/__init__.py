"""Policy as code: workflows and destinations in a YAML file."""
