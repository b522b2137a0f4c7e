"""How doctests are judged, shared by the verifier that runs them and the audits that rerun them."""
