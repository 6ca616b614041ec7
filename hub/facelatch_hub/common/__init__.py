"""What every subject uses: authorisation, validation and formatting."""
