"""`facelatch-hub demo`: a throwaway hub, and three real daemons with simulated cameras."""
