from invar_agents.conformance import switch_off_telemetry

switch_off_telemetry()
