"""One agent test over many cases, from `cases=` or from `parametrize`."""
