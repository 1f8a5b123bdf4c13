import { render } from "preact";
import { App } from "./shell/App";
import { followLinks } from "./shell/router";
import { restoreTheme } from "./shell/theme";
import "./styles/index.css";

restoreTheme();
followLinks();
render(<App />, document.getElementById("app") ?? document.body);
