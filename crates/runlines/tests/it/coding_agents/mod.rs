mod files;
mod mcp;
