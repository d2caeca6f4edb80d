"""Decision trees and forests, all grown by one kernel."""
