"""What the formats share: from bytes to fields, from fields to columns, and back."""
