"""The tool catalogue and tool groups. Tool sources are in `tools.admin`."""
