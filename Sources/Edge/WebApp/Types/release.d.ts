// The server makes this module from the files that it carries.

export const version: string;
/** Each path, relative to /app/, with its subresource integrity hash. */
export const files: Record<string, string>;
