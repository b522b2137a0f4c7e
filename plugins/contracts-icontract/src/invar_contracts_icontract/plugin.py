"""What the contracts-icontract plugin gives."""
