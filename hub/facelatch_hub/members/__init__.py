"""Members who enrol themselves: their invitations, links, mail and pages."""
