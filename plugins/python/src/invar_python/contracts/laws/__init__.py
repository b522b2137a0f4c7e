"""Laws: promises about several calls, such as a round trip."""
