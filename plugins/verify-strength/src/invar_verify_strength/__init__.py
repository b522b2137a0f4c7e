"""Finds contracts that were weakened, or that say too little."""
