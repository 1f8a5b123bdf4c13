declare module "*.css";

/** The address of the layout worker, which build.js fills in. */
declare const LAYOUT_WORKER: string;

/** The classes that the policy restricts, which build.js takes from its rules. */
declare const RESTRICTED_CLASSES: string[];
