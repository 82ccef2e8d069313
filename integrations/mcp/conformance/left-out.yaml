# What fails in the official suite's requirements for 2026-07-28, and why. The suite also fails if one of these passes.
server:
  # The protocol has deprecated sampling and roots, and these need the server to ask for them.
  - input-required-result-basic-sampling
  - input-required-result-basic-list-roots
  - input-required-result-multiple-input-requests
  - input-required-result-capability-check
  - server-stateless:sep-2575-server-rejects-undeclared-capability
client: []
