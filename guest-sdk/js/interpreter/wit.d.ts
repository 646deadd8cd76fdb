// The build makes a module of each import in `wit/world.wit`.

declare module "stepwell:step/context@0.1.0" {
  const context: Record<string, (...args: any[]) => any>;
  export default context;
}

declare module "wasi:*" {
  const wasi: Record<string, (...args: any[]) => any>;
  export default wasi;
}
