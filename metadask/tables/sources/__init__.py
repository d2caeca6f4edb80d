"""Collections of tables: folders, manifests, the bundled ones and OpenML."""
