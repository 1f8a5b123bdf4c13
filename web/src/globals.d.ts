declare module "*.css";

/** The address of the layout worker, which build.js fills in. */
declare const LAYOUT_WORKER: string;
